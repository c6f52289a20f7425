from memm_mpi.cli import main

main()
