// Prefix sums, in a new array.
function Prefix(s: seq<int>, n: nat): int
  requires n <= |s|
{
  if n == 0 then 0 else Prefix(s, n - 1) + s[n - 1]
}

method RunningTotals(s: seq<int>) returns (totals: array<int>)
  ensures totals.Length == |s| + 1
  ensures forall k :: 0 <= k <= |s| ==> totals[k] == Prefix(s, k)
{
  totals := new int[|s| + 1];
  totals[0] := 0;
  var i := 0;
  while i < |s|
    invariant 0 <= i <= |s|
    invariant forall k :: 0 <= k <= i ==> totals[k] == Prefix(s, k)
  {
    totals[i + 1] := totals[i] + s[i];
    i := i + 1;
  }
}
