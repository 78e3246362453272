// Whether no element repeats, by comparing all pairs.
method AllDistinct(s: seq<int>) returns (distinct: bool)
  ensures distinct <==> forall p, q :: 0 <= p < q < |s| ==> s[p] != s[q]
{
  var i := 0;
  while i < |s|
    invariant 0 <= i <= |s|
    invariant forall p, q :: 0 <= p < q < i ==> s[p] != s[q]
  {
    var j := 0;
    while j < i
      invariant 0 <= j <= i
      invariant forall p :: 0 <= p < j ==> s[p] != s[i]
    {
      if s[j] == s[i] {
        return false;
      }
      j := j + 1;
    }
    i := i + 1;
  }
  return true;
}
