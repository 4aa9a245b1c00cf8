state=$root/harness/.run

# Sets _group to the process group that was started under this name, if that still runs.
runs() {
    local _began _now
    [[ -f $state/$1.pid ]] && read -r _group _began <"$state/$1.pid" && [[ $_group =~ ^[1-9][0-9]+$ ]] || return
    # A process id is used again, but not with the same start.
    read -r _now < <(LC_ALL=C TZ=UTC ps -o lstart= -p "$_group" 2>/dev/null) || _now=$_began
    [[ $_now == "$_began" ]] && kill -0 -- "-$_group" 2>/dev/null
}

# Ends the service $1 and all that it started, with $2 seconds between TERM and KILL.
stop() {
    local _group _end=$((SECONDS + $2))
    if runs "$1"; then
        kill -TERM -- "-$_group" 2>/dev/null || true
        while kill -0 -- "-$_group" 2>/dev/null && ((SECONDS < _end)); do sleep 0.1; done
        kill -KILL -- "-$_group" 2>/dev/null || true
        echo "stopped $1"
    fi
    rm -f "$state/$1.pid"
}
