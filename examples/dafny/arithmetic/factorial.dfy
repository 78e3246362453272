// A factorial, multiplied from the top down.
function Factorial(n: nat): nat
{
  if n == 0 then 1 else n * Factorial(n - 1)
}

method Descend(n: nat) returns (product: nat)
  ensures product == Factorial(n)
{
  product := 1;
  var k := n;
  while k > 0
    invariant 0 <= k <= n
    invariant product * Factorial(k) == Factorial(n)
  {
    product := product * k;
    k := k - 1;
  }
}
