# Runs one readiness check. $1 is the kind of check, and the other arguments depend on the kind.
is_up() {
    local _address _status
    case $1 in
    tcp)
        expand "$2"
        (: <>"/dev/tcp/${REPLY%:*}/${REPLY##*:}") 2>/dev/null
        ;;
    http)
        expand "${2#http://}"
        _address=${REPLY%%/*}
        [[ $REPLY == */* ]] || REPLY+=/
        [[ $_address == *:* ]] || _address+=:80
        _status=$({
            printf 'GET /%s HTTP/1.0\r\nHost: %s\r\n\r\n' "${REPLY#*/}" "$_address" >&3 &&
                read -r -t 10 _ _status _ <&3 && echo "$_status"
        } 2>/dev/null 3<>"/dev/tcp/${_address%:*}/${_address##*:}") || return
        [[ $_status == "$3" || -z $3 && $_status == [23]?? ]]
        ;;
    log) grep -Eq -- "$2" "$3" ;;
    command) sh -c "$2" >/dev/null 2>&1 ;;
    process) sleep 1 ;;
    esac
}

# Waits up to $2 seconds until the service $1 passes the check in the remaining arguments.
# Fails early if the process group $_group has exited.
await() {
    local _name=$1 _end=$((SECONDS + $2))
    shift 2
    while [[ -z ${_group-} ]] || kill -0 -- "-$_group" 2>/dev/null; do
        if is_up "$@" && { [[ -z ${_group-} ]] || kill -0 -- "-$_group" 2>/dev/null; }; then
            echo "$_name is ready"
            return
        fi
        ((SECONDS < _end)) || break
        sleep 0.25
    done
    echo "error: $_name did not become ready" >&2
    return 1
}
