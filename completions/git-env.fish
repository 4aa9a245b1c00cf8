# Completion for `git env` in fish. It belongs in conf.d, since fish 3.6 hands no line on from git to git-env.
function __git_env_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    test $words[1] = git; and set -e words[1]
    git-env complete -- $words[2..] "$current" 2>/dev/null
end
complete -c git-env -f -k -a '(__git_env_complete)'
complete -c git -n 'contains -- env (commandline -opc)[2]' -f -k -a '(__git_env_complete)'
