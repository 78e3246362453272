// The least and the greatest element, in one pass.
method Extremes(s: seq<int>) returns (smallest: int, largest: int)
  requires |s| > 0
  ensures smallest in s && largest in s
  ensures forall k :: 0 <= k < |s| ==> smallest <= s[k] <= largest
{
  smallest, largest := s[0], s[0];
  var i := 1;
  while i < |s|
    invariant 1 <= i <= |s|
    invariant smallest in s && largest in s
    invariant forall k :: 0 <= k < i ==> smallest <= s[k] <= largest
  {
    if s[i] < smallest {
      smallest := s[i];
    }
    if s[i] > largest {
      largest := s[i];
    }
    i := i + 1;
  }
}
