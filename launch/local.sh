#!/bin/sh
# Train on this machine. The ranks divide its cores between their threads.
#
#   launch/local.sh 4 corpus.txt -o model.h5
set -eu
ranks=${1:?usage: $0 RANKS [ARGUMENTS OF memm-mpi train]}
shift

exec mpirun -n "$ranks" --bind-to none memm-mpi train "$@"
