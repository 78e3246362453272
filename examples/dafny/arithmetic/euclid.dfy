// The greatest common divisor, by subtraction.
function Gcd(a: nat, b: nat): nat
  requires a > 0 && b > 0
  decreases a + b
{
  if a == b then a else if a > b then Gcd(a - b, b) else Gcd(a, b - a)
}

method Euclid(a: nat, b: nat) returns (x: nat)
  requires a > 0 && b > 0
  ensures x == Gcd(a, b)
{
  x := a;
  var y: nat := b;
  while x != y
    invariant x > 0 && y > 0
    invariant Gcd(x, y) == Gcd(a, b)
    decreases x + y
  {
    if x > y {
      x := x - y;
    } else {
      y := y - x;
    }
  }
}
