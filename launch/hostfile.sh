#!/bin/sh
# Train over ssh, with one rank on each host and threads on its cores.
#
#   launch/hostfile.sh hosts.txt corpus.txt -o model.h5
#
# hosts.txt has one name a line. The first host reads the corpus and writes the model. All need
# memm-mpi and MPI at the same path as here.
set -eu
hostfile=${1:?usage: $0 HOSTFILE [ARGUMENTS OF memm-mpi train]}
shift

# The one way to list hosts that MPICH and Open MPI read alike.
hosts=$(awk '$1 ~ /^[^#]/ { print $1 ":1" }' "$hostfile")
: "${hosts:?$hostfile names no host}"
# By its full path, because ssh does not bring our PATH along.
program=$(command -v memm-mpi) || { echo "$0: memm-mpi is not on the PATH" >&2; exit 127; }

exec mpirun -host "$(echo "$hosts" | paste -sd, -)" -n "$(echo "$hosts" | grep -c .)" \
    --bind-to none "$program" train --partition sharded "$@"
