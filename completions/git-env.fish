# Completion for `git env` in fish. Install this file in conf.d, not in completions:
# fish 3.6 does not load the completion of git-env when the command line starts with `git env`.
function __git_env_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    test $words[1] = git; and set -e words[1]
    git-env complete -- $words[2..] "$current" 2>/dev/null
end
complete -c git-env -f -k -a '(__git_env_complete)'
complete -c git -n 'contains -- env (commandline -opc)[2]' -f -k -a '(__git_env_complete)'
