// Powers of two grow with their exponent.
function TwoTo(n: nat): nat
{
  if n == 0 then 1 else 2 * TwoTo(n - 1)
}

lemma {:induction false} Monotone(m: nat, n: nat)
  requires m <= n
  ensures TwoTo(m) <= TwoTo(n)
{
  if m < n {
    Monotone(m, n - 1);
  }
}
