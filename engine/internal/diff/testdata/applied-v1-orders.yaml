# Version 1 of reconsole.dev/applied, without and with the orders of lists. Objects in users' clusters carry both, so never
# change this file. The source is the Deployment prod/sample, whose container web has the variables A and B.
without: "1:EybomIs+1UhscspPR6tM+4d5eUdshdOU"
with: "1:EybomIs+1UhscspPR6tM+4d5eUdshdOUHBaK2wDSAQQKecRHhfP6Qb9B"
