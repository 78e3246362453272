// Quotient and remainder by repeated subtraction.
method Divide(dividend: nat, divisor: nat) returns (quotient: nat, remainder: nat)
  requires divisor > 0
  ensures quotient * divisor + remainder == dividend
  ensures remainder < divisor
{
  quotient, remainder := 0, dividend;
  while remainder >= divisor
    invariant quotient * divisor + remainder == dividend
  {
    quotient, remainder := quotient + 1, remainder - divisor;
  }
}
