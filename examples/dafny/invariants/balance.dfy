// The balance of two ledgers, one after the other, is the sum of their balances.
function Balance(entries: seq<int>): int
{
  if |entries| == 0 then 0 else Balance(entries[..|entries| - 1]) + entries[|entries| - 1]
}

lemma Concatenate(first: seq<int>, second: seq<int>)
  ensures Balance(first + second) == Balance(first) + Balance(second)
{
  if |second| == 0 {
    assert first + second == first;
  } else {
    var shorter := second[..|second| - 1];
    assert (first + second)[..|first + second| - 1] == first + shorter;
    Concatenate(first, shorter);
  }
}
