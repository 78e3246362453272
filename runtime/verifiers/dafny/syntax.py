class DafnySyntax:
    suffix = ".dfy"
