"""From the files people have to the files trainers read."""
