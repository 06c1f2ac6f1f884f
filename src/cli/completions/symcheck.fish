# The options come from the command's own --help.
complete -c symcheck -n __fish_use_subcommand -a 'check scan supports fix doctor snapshot diff explain run'
symcheck --help | string replace -rf '^  (?:-., )?--([a-z-]+) (\S*) +(.*)' '$1\t$2\t$3' | while read -d \t name value text
    complete -c symcheck -l $name -d $text (test -n "$value"; and echo -r)
end
complete -c symcheck -l format -x -a 'text json sarif markdown policy constraints'
complete -c symcheck -l arch -x -a 'sm_80 sm_86 sm_89 sm_90 sm_100 sm_103 sm_120 sm_121'
