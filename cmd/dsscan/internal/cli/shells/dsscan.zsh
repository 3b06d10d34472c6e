#compdef dsscan
_dsscan() {
    local word plain='^[[:alnum:]_/.~${}"=-]+$'
    local -a typed offers
    for word in "${(@)words[1,CURRENT-1]}"; do
        # This expands ~ and variables, but runs no commands.
        [[ $word =~ $plain ]] && eval "word=$word" 2>/dev/null || word=${(Q)word}
        typed+=("$word")
    done
    word=$compstate[quote]$PREFIX$compstate[quote]
    offers=("${(@f)$("$typed[1]" __complete "${(@)typed[2,-1]}" "${(Q)word}" 2>/dev/null)}")
    local directive=${offers[-1]#:}
    offers[-1]=()
    [[ $PREFIX == --*=* ]] && compset -P 1 '*='
    if ((!$#offers)); then
        ((directive & 4)) && return 1
        _files
    elif ((directive & 2)); then
        # -U, since a name that needs backticks does not start with what was typed.
        compadd -U -i "$IPREFIX" -S '' -a offers
    else
        offers=("${(@)offers/$'\t'/:}")
        _describe dsscan offers
    fi
}
if [[ $funcstack[1] == _dsscan ]]; then
    _dsscan "$@"
else
    (($+functions[compdef])) || { autoload -U compinit && compinit }
    compdef _dsscan dsscan
fi
