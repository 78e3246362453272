// How often a value occurs.
function Occurrences(s: seq<int>, x: int): nat
{
  if |s| == 0 then 0 else Occurrences(s[..|s| - 1], x) + (if s[|s| - 1] == x then 1 else 0)
}

method Count(s: seq<int>, x: int) returns (count: nat)
  ensures count == Occurrences(s, x)
{
  count := 0;
  var i := 0;
  while i < |s|
    invariant 0 <= i <= |s|
    invariant count == Occurrences(s[..i], x)
  {
    assert s[..i + 1][..i] == s[..i];
    if s[i] == x {
      count := count + 1;
    }
    i := i + 1;
  }
  assert s[..|s|] == s;
}
