// Dafny 2.3 checks that a value is in a type only if the value's own type is not a subtype of it.
// A new cell is never a `CheckedNAME<T>`, so a variable of that type always checks it against `T`.
datatype CellNAME<T> = CellNAME(value: T)
type {:verify false} CheckedNAME<T> = cell: CellNAME<T> | true
  ghost witness var some: T :| true; CellNAME(some)
