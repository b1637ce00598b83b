#!/usr/bin/env bash
# Checks every context in the kubeconfig, and saves a report for each in reports/. Arguments go to `show`.
# One cluster that is down does not stop the others. The exit status is the worst of all: 2, then 1, then 3.
set -u
mkdir -p reports
statuses=''
while read -r context; do
  report=reports/${context//[^A-Za-z0-9._-]/_}.json
  kubectl drift show -A -o json --context "$context" --request-timeout 20s "$@" >"$report" </dev/null
  status=$?
  statuses+=$status
  case $status in
    0) echo "$context: no drift" ;;
    1) echo "$context: drift, see $report" ;;
    3) echo "$context: no drift found, but not all was checked, see $report" ;;
    *) echo "$context: error" && statuses+=2 ;;
  esac
done < <(kubectl config get-contexts -o name)
case $statuses in
  '' | *2*) exit 2 ;;
  *1*) exit 1 ;;
  *3*) exit 3 ;;
esac
