"""Terms, their normal form, and running IR on them. It knows no language and no processor."""
