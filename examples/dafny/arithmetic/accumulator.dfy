// A tail-recursive sum agrees with the plain one.
function Plain(n: nat): nat
{
  if n == 0 then 0 else n + Plain(n - 1)
}

function Tail(n: nat, carried: nat): nat
{
  if n == 0 then carried else Tail(n - 1, carried + n)
}

lemma {:induction false} Agree(n: nat, carried: nat)
  ensures Tail(n, carried) == carried + Plain(n)
{
  if n > 0 {
    Agree(n - 1, carried + n);
  }
}
