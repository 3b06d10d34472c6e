# Completion of dsscan for fish.
function __dsscan_complete
    set -l typed
    for word in (commandline -opc)
        # This expands ~ and variables, but runs no commands.
        string match -qr '^[\w/.~$=-]+$' -- $word; and eval "set word $word" 2>/dev/null
        set -a typed $word
    end
    set -l word (commandline -ct | string unescape)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l offers ($typed[1] __complete $typed[2..] "$word" 2>/dev/null)
    if set -q offers[2]
        printf '%s\n' "$flag"$offers[..-2]
    else if contains -- "$offers" :0
        # Fish completes files for a command that it does not know.
        complete -C "__dsscan_files "(commandline -ct)
    end
end
complete -c dsscan -e
complete -c dsscan -f -a '(__dsscan_complete)'
