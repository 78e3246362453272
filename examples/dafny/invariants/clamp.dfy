// Cap every element, in place.
method Clamp(a: array<int>, cap: int)
  modifies a
  ensures forall k :: 0 <= k < a.Length ==> a[k] == if old(a[k]) > cap then cap else old(a[k])
{
  var i := 0;
  while i < a.Length
    invariant 0 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] == if old(a[k]) > cap then cap else old(a[k])
    invariant forall k :: i <= k < a.Length ==> a[k] == old(a[k])
  {
    if a[i] > cap {
      a[i] := cap;
    }
    i := i + 1;
  }
}
