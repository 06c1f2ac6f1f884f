# shellcheck shell=bash
# The options come from the command's own --help.
_symcheck() {
    local word=${COMP_WORDS[COMP_CWORD]} choices=
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --format) choices='text json sarif markdown policy constraints' ;;
    --platform) choices='linux/amd64 linux/arm64' ;;
    --color) choices='auto always never' ;;
    --arch) choices='sm_80 sm_86 sm_89 sm_90 sm_100 sm_103 sm_120 sm_121' ;;
    *)
        if [[ $word == -* ]]; then
            choices=$(symcheck "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
        elif ((COMP_CWORD == 1)); then
            choices='check scan supports fix doctor snapshot diff explain run'
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _symcheck symcheck
