from tokenloom._cli import main

main()
