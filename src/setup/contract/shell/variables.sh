# Sets REPLY to $1 with ${NAME}, ${NAME:-default} and $NAME expanded. If $2 is "quoted", $1 was
# inside double quotes. No part of $1 is executed.
expand() {
    local _rest=$1 _name _found _done
    local _next='^([^$\\]*)(\\.|\$\{([A-Za-z_][A-Za-z0-9_]*)((:?)([-?])((\$\{[^}]*\}|[^}])*))?\}|\$([A-Za-z_][A-Za-z0-9_]*)|.)(.*)$'
    REPLY=
    while [[ $_rest =~ $_next ]]; do
        _found=("${BASH_REMATCH[@]}")
        REPLY+=${_found[1]} _rest=${_found[10]} _name=${_found[3]}${_found[9]}
        if [[ -n $_name && -n ${!_name+set} && (-n ${!_name} || -z ${_found[5]}) ]]; then
            REPLY+=${!_name}
        elif [[ ${_found[6]} == - ]]; then
            _done=$REPLY
            expand "${_found[7]}" "${2-}"
            REPLY=$_done$REPLY
        elif [[ ${_found[6]} == \? ]]; then
            echo "error: $_name has no value, and another variable needs it" >&2
            return 1
        elif [[ -z ${_found[3]} ]]; then
            case ${2-}${_found[2]} in
            *\\\$) REPLY+='$' ;;
            quoted\\n) REPLY+=$'\n' ;;
            quoted\\r) REPLY+=$'\r' ;;
            quoted\\\") REPLY+='"' ;;
            *) REPLY+=${_found[2]} ;;
            esac
        fi
    done
    REPLY+=$_rest
}

# Exports the variables of the given dotenv files. A later file overrides an earlier one, and a
# variable that is already set is kept. The app itself reads the files after --read-by-app, so
# their values are not exported if loaders could read them differently.
load() {
    local _file _line _more _key _value _loaded=' ' _is_read_by_app=
    local _assignment='^[[:space:]]*(export[[:space:]]+)?([A-Za-z_][A-Za-z0-9_]*)[[:space:]]*=[[:space:]]*(.*)$'
    local _single="^'([^']*)'" _double='^"((\\.|[^"\\])*)"' _git_env_syntax='^\$file:|\$\{(git:|timestamp\})'
    local _encrypted=$'^["\']?(encrypted:[A-Za-z0-9+/]{88}|ENC\\[AES256_GCM,)'
    for _file; do
        [[ $_file != --read-by-app ]] || _is_read_by_app=1
        [[ -f $root/$_file ]] || continue
        while IFS= read -r _line || [[ -n $_line ]]; do
            _line=${_line#$'\xef\xbb\xbf'}
            [[ ${_line%$'\r'} =~ $_assignment ]] || continue
            _key=${BASH_REMATCH[2]} _value=${BASH_REMATCH[3]}
            while [[ $_value == [\"\']* && ! $_value =~ $_single && ! $_value =~ $_double ]] &&
                { IFS= read -r _more || [[ -n $_more ]]; }; do
                _value+=$'\n'${_more%$'\r'}
            done
            [[ -z ${!_key+set} || $_loaded == *" $_key "* ]] || continue
            if [[ $_value =~ $_encrypted ]]; then
                echo "warning: $_key is encrypted in $_file, so it is left unset" >&2
                continue
            elif [[ $_value =~ $_single ]]; then
                REPLY=${BASH_REMATCH[1]}
            elif [[ ${_value#\"} =~ $_git_env_syntax ]]; then
                echo "warning: only git env can expand $_key in $_file, so it is left unset" >&2
                continue
            elif [[ $_value =~ $_double ]]; then
                expand "${BASH_REMATCH[1]}" quoted
            else
                [[ $_line == *=[[:space:]]* && $_value == \#* ]] && _value=
                _value=${_value%%[[:space:]]#*}
                expand "${_value%"${_value##*[![:space:]]}"}"
            fi
            export "$_key=$REPLY"
            [[ -z $_is_read_by_app || $_value != *[\$\#\`\\]* ]] || export -n "${_key?}"
            _loaded+="$_key "
        done <"$root/$_file"
    done
}
