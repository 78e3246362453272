// The sum of the first n numbers, in closed form.
method Triangle(n: nat) returns (total: nat)
  ensures 2 * total == n * (n + 1)
{
  total := 0;
  var i := 0;
  while i < n
    invariant 0 <= i <= n
    invariant 2 * total == i * (i + 1)
  {
    i := i + 1;
    total := total + i;
  }
}
