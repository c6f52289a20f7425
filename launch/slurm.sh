#!/bin/bash
# Train under Slurm, through as many time limits as it takes: save, requeue, resume.
#
#   sbatch --nodes 4 --cpus-per-task 32 --time 1:00:00 launch/slurm.sh corpus.txt -o model.h5
#
# LAUNCHER replaces mpirun, for example with "srun --mpi=pmix". CHECKPOINT names the checkpoint.
#
#SBATCH --job-name=memm-mpi
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
read -ra launcher <<<"${LAUNCHER:-mpirun -n $SLURM_NTASKS --bind-to none}"
checkpoint=${CHECKPOINT:-checkpoint-$SLURM_JOB_ID.h5}
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} # Some releases of srun do not inherit it.
export SLURM_KILL_BAD_EXIT=1                        # Or srun waits for ever on a dead rank.

# In the background, because bash runs no trap while a command is in the foreground.
"${launcher[@]}" memm-mpi train --partition sharded --checkpoint "$checkpoint" --resume "$@" &
job=$!
trap 'signalled=1; kill -USR1 "$job"' USR1

signalled=1
while ((signalled)); do # A signal cuts the wait short.
    signalled=0
    wait "$job"
    status=$?
done

if ((status == 75)); then # Saved, and not finished.
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
