// Where a key belongs in a sorted sequence.
predicate Ascending(s: seq<int>)
{
  forall i, j :: 0 <= i < j < |s| ==> s[i] <= s[j]
}

method LowerBound(s: seq<int>, key: int) returns (low: int)
  requires Ascending(s)
  ensures 0 <= low <= |s|
  ensures forall k :: 0 <= k < low ==> s[k] < key
  ensures forall k :: low <= k < |s| ==> key <= s[k]
{
  low := 0;
  var high := |s|;
  while low < high
    invariant 0 <= low <= high <= |s|
    invariant forall k :: 0 <= k < low ==> s[k] < key
    invariant forall k :: high <= k < |s| ==> key <= s[k]
  {
    var middle := (low + high) / 2;
    if s[middle] < key {
      low := middle + 1;
    } else {
      high := middle;
    }
  }
}
