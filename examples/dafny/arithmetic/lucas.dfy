// Lucas numbers, keeping only the last two.
function Lucas(n: nat): nat
{
  if n == 0 then 2 else if n == 1 then 1 else Lucas(n - 1) + Lucas(n - 2)
}

method Iterate(n: nat) returns (current: nat)
  ensures current == Lucas(n)
{
  current := 2;
  var next := 1;
  var i := 0;
  while i < n
    invariant 0 <= i <= n
    invariant current == Lucas(i) && next == Lucas(i + 1)
  {
    current, next := next, current + next;
    i := i + 1;
  }
}
