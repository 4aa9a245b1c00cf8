# Completion for `git env` in bash. Git's own completion calls this function, and sets the
# variables `cur`, `words`, `cword` and `__git_cmd_idx`.
# shellcheck disable=SC2154
_git_env() {
    local first=$((${__git_cmd_idx:-1} + 1)) word
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        # Bash replaces only the text after the last `=`.
        [[ $cur == *=* ]] && word=${word#"${cur%=*}="}
        printf -v word %q "$word"
        [[ $word == *[/=] ]] || word+=' '
        COMPREPLY+=("$word")
    done < <(git-env complete -- "${words[@]:first:cword-first}" "$cur" 2>/dev/null)
}
