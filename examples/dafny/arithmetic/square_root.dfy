// The integer square root, by bisection.
method Root(n: nat) returns (low: nat)
  ensures low * low <= n < (low + 1) * (low + 1)
{
  low := 0;
  var high := n + 1;
  while low + 1 < high
    invariant low < high
    invariant low * low <= n < high * high
  {
    var middle := (low + high) / 2;
    if middle * middle <= n {
      low := middle;
    } else {
      high := middle;
    }
  }
}
