// Filter a sequence.
method KeepPositive(s: seq<int>) returns (kept: seq<int>)
  ensures |kept| <= |s|
  ensures forall x :: x in kept ==> x > 0 && x in s
  ensures forall k :: 0 <= k < |s| && s[k] > 0 ==> s[k] in kept
{
  kept := [];
  var i := 0;
  while i < |s|
    invariant |kept| <= i <= |s|
    invariant forall x :: x in kept ==> x > 0 && x in s
    invariant forall k :: 0 <= k < i && s[k] > 0 ==> s[k] in kept
  {
    if s[i] > 0 {
      kept := kept + [s[i]];
    }
    i := i + 1;
  }
}
