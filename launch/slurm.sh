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
notified=0
trap 'notified=1' USR1
set -u

# Some releases of Slurm do not work out SLURM_NTASKS from --ntasks-per-node.
ranks=${SLURM_NTASKS:-$((${SLURM_JOB_NUM_NODES:-1} * ${SLURM_NTASKS_PER_NODE:-1}))}
read -ra launcher <<<"${LAUNCHER:-mpirun -n $ranks --bind-to none}"
checkpoint=${CHECKPOINT:-checkpoint-$SLURM_JOB_ID.h5}
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} # Some releases of srun do not inherit it.
export SLURM_KILL_BAD_EXIT=1                        # Or srun waits for ever on a dead rank.

# A time limit about as short as the notice brings the signal at once. Work for half of it first.
least_seconds=0
if [[ $(scontrol show job "$SLURM_JOB_ID") =~ TimeLimit=00:0([1-6]):00 ]]; then
    least_seconds=$((BASH_REMATCH[1] * 60 / 2))
fi

# The notice goes on as a file: a signal kills some launchers, and any rank that is still starting.
stop_file=$checkpoint.stop
rm -f -- "$stop_file"
"${launcher[@]}" memm-mpi train --partition sharded --checkpoint "$checkpoint" --resume \
    --stop-file "$stop_file" "$@" &
job=$!

asked=0
while kill -0 "$job" 2>/dev/null; do
    if ((notified && !asked && SECONDS >= least_seconds)); then
        touch -- "$stop_file" && asked=1
    fi
    sleep 0.5
done
trap '' USR1 # It would cut the wait short.
wait "$job"
status=$?

# The job removes the file once it has saved. The status may be that of a rank killed as it left.
if ((asked)) && [[ ! -e $stop_file ]]; then
    status=75
fi
rm -f -- "$stop_file"
if ((status == 75)); then # Saved, and not finished.
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
