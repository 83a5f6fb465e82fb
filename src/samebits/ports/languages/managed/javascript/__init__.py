"""JavaScript and TypeScript, as Node.js runs them."""
