from lexiloom_tui.cli import main

main()
