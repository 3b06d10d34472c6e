# Completion of dsscan for bash.
_dsscan() {
    local line=${COMP_LINE:0:COMP_POINT} plain='^[[:alnum:]_/.~${}"=-]+$'
    local words=() word= raw= quote= kept= c i
    # Bash splits at = and :, and keeps the quotes, so split the line again.
    # It will replace only $2, the end of the last word. The rest of that word is kept.
    for ((i = 0; ; i++)); do
        ((i == ${#line} - ${#2})) && kept=$word
        ((i < ${#line})) || break
        c=${line:i:1}
        if [[ -z $quote && $c == [[:space:]] ]]; then
            [[ $raw =~ $plain ]] && eval "word=$raw" 2>/dev/null # ~ and variables, but no commands
            [[ $raw ]] && words+=("$word")
            word= raw=
            continue
        fi
        raw+=$c
        if [[ $c == \\ && (-z $quote || ($quote == \" && ${line:i+1:1} == [\\\"\`\$])) ]]; then
            word+=${line:i+1:1}
            ((++i))
        elif [[ $c == "$quote" ]]; then
            quote=
        elif [[ -z $quote && $c == [\"\'] ]]; then
            quote=$c
        else
            word+=$c
        fi
    done
    [[ $word == --*=* ]] && kept=${kept#*=}

    local offers=() offer
    while IFS= read -r offer; do
        offers+=("$offer")
    done < <("${words[0]}" __completeNoDesc "${words[@]:1}" "$word" 2>/dev/null)
    COMPREPLY=()
    ((${#offers[@]})) || return 0
    local directive=${offers[${#offers[@]}-1]#:}
    ((directive & 2)) && compopt -o nospace 2>/dev/null
    ((directive & 4)) && compopt +o default 2>/dev/null
    for offer in "${offers[@]:0:${#offers[@]}-1}"; do
        [[ $offer == "$kept"* ]] || continue
        word=
        for ((i = ${#kept}; i < ${#offer}; i++)); do
            c=${offer:i:1}
            case $quote$c in
            \'\') word+="'\\''" ;;
            \"!) word+='"\!"' ;;
            \"[\\\"\`\$]) word+=\\$c ;;
            [\"\']? | [[:alnum:]_,.=-]) word+=$c ;;
            *) word+=\\$c ;;
            esac
        done
        COMPREPLY+=("$word")
    done
    # Bash would close the quotes after a sole offer, though the expression goes on.
    [[ $quote ]] && ((directive & 2 && ${#COMPREPLY[@]} == 1)) && COMPREPLY+=("${COMPREPLY[0]} ")
    return 0
}
complete -o default -F _dsscan dsscan
