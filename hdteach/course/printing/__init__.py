"""The PDFs: slides, handouts and the whole book, typeset from the built site. See docs/print.md."""
