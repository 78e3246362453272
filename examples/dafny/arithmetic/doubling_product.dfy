// Multiplication by halving one factor and doubling the other.
method Multiply(a: nat, b: int) returns (product: int)
  ensures product == a * b
{
  product := 0;
  var x: nat, y := a, b;
  while x > 0
    invariant product + x * y == a * b
  {
    if x % 2 == 1 {
      product, x := product + y, x - 1;
    } else {
      x, y := x / 2, 2 * y;
    }
  }
}
