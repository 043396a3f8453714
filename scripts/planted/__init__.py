"""The bugs that scripts/plant_bugs.py plants, in one file for each subject of the simulator."""
