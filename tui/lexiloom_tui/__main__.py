from lexiloom_tui.start import main

main()
