// Sort in place by selecting the least of what is left.
method SelectionSort(a: array<int>)
  modifies a
  ensures forall p, q :: 0 <= p < q < a.Length ==> a[p] <= a[q]
  ensures multiset(a[..]) == multiset(old(a[..]))
{
  var done := 0;
  while done < a.Length
    invariant 0 <= done <= a.Length
    invariant forall p, q :: 0 <= p < q < a.Length && p < done ==> a[p] <= a[q]
    invariant multiset(a[..]) == multiset(old(a[..]))
  {
    var best, i := done, done + 1;
    while i < a.Length
      invariant done <= best < i <= a.Length
      invariant forall k :: done <= k < i ==> a[best] <= a[k]
    {
      if a[i] < a[best] {
        best := i;
      }
      i := i + 1;
    }
    a[done], a[best] := a[best], a[done];
    done := done + 1;
  }
}
