// Move the elements below a pivot to the front.
method Partition(a: array<int>, pivot: int) returns (split: int)
  modifies a
  ensures 0 <= split <= a.Length
  ensures forall k :: 0 <= k < split ==> a[k] < pivot
  ensures forall k :: split <= k < a.Length ==> a[k] >= pivot
  ensures multiset(a[..]) == multiset(old(a[..]))
{
  split := 0;
  var i := 0;
  while i < a.Length
    invariant 0 <= split <= i <= a.Length
    invariant forall k :: 0 <= k < split ==> a[k] < pivot
    invariant forall k :: split <= k < i ==> a[k] >= pivot
    invariant multiset(a[..]) == multiset(old(a[..]))
  {
    if a[i] < pivot {
      a[split], a[i] := a[i], a[split];
      split := split + 1;
    }
    i := i + 1;
  }
}
