// The product of two neighbours is even.
lemma Neighbours(n: nat)
  ensures exists half :: Twice(half) == n * (n + 1)
{
  if n == 0 {
    assert Twice(0) == 0;
  } else {
    Neighbours(n - 1);
    var half :| Twice(half) == (n - 1) * n;
    assert Twice(half + n) == n * (n + 1);
  }
}

function Twice(k: int): int
{
  2 * k
}
