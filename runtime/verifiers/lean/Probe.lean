set_option pp.all true in
set_option pp.maxSteps 10000000 in
#check @NAME
#print axioms NAME
set_option pp.all true in
set_option pp.proofs false in
set_option pp.maxSteps 10000000 in
#print NAME
