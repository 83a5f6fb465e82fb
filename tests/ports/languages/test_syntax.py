from pathlib import Path

import pytest

from samebits.ir.expressions import Span
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, text_of

SOURCES = {
    Language.C: "float f(float x) {\r\n  /* é */ return g(x) * 2; }",
    Language.CPP: "float f(float x) {\r\n  /* é */ return g(x) * 2; }",
    Language.RUST: "fn f(x: i32) -> i32 {\r\n  /* é */ return g(x) * 2; }",
    Language.JAVASCRIPT: "function f(x) {\r\n  /* é */ return g(x) * 2; }",
    Language.TYPESCRIPT: "function f(x: number) {\r\n  /* é */ return g(x) * 2; }",
    Language.JAVA: "class A { float f(float x) {\r\n  /* é */ return g(x) * 2; } }",
    Language.CSHARP: "class A { float f(float x) {\r\n  /* é */ return g(x) * 2; } }",
}


@pytest.mark.parametrize("language", SOURCES)
def test_a_span_in_bytes_leads_to_its_nodes(language):
    tree = SyntaxTree(Path("port"), SOURCES[language].encode(), language)
    assert tree.first_error() is None
    assert [text_of(node) for node in tree.nodes_at(Span("port", 2, 24))] == ["g(x) * 2"]
    starting = tree.nodes_at(Span("port", 2, 19))
    assert [text_of(node) for node in starting] == ["g", "g(x)", "g(x) * 2"]
    assert tree.span(starting[0]) == Span("port", 2, 19)


def test_a_syntax_error_has_its_place():
    tree = SyntaxTree(Path("port"), b"let a = 1;\nlet b = * 2;", Language.JAVASCRIPT)
    assert tree.first_error().line == 2
