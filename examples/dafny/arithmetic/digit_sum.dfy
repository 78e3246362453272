// The sum of a number's decimal digits.
function Digits(n: nat): nat
{
  if n == 0 then 0 else n % 10 + Digits(n / 10)
}

method AddDigits(n: nat) returns (total: nat)
  ensures total == Digits(n)
{
  total := 0;
  var rest: nat := n;
  while rest > 0
    invariant total + Digits(rest) == Digits(n)
  {
    total := total + rest % 10;
    rest := rest / 10;
  }
}
