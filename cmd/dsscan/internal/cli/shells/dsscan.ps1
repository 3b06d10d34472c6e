# Completion of dsscan for PowerShell.
Register-ArgumentCompleter -Native -CommandName dsscan, dsscan.exe -ScriptBlock {
    param($replaced, $command, $cursor)
    function Get-Text($part) {
        if ($part.Elements) { return ($part.Elements | ForEach-Object { Get-Text $_ }) -join ',' }
        if ($part.Value -is [string]) { return $part.Value }
        $part.Extent.Text
    }
    $typed = @()
    $word = $kept = ''
    foreach ($part in $command.CommandElements) {
        $text = Get-Text $part
        if ($part.Extent.EndOffset -lt $cursor) {
            # This expands ~ and variables, but runs no commands.
            if ($text -match '^[\w/\\.:~$=-]+$') { $text = $ExecutionContext.InvokeCommand.ExpandString(($text -replace '^~', '$$HOME')) }
            $typed += $text
        } elseif ($part.Extent.StartOffset -lt $cursor) {
            $word = $text
            # Of a bare a,b only b is replaced.
            if ($part.Elements -or -not $replaced) { $kept = $word -replace '[^,]*$' }
        }
    }
    $flag = if ($word -match '^--[^=]*=') { $Matches[0] }
    $arguments = @($typed | Select-Object -Skip 1) + $word
    if ($PSNativeCommandArgumentPassing -in $null, 'Legacy') {
        $arguments = @($arguments | ForEach-Object { if ($_) { $_ -replace '"', '\"' } else { '""' } })
    }
    $offers = @(& $typed[0] __complete @arguments 2>$null)
    if (-not $offers) { return }
    $directive = [int]$offers[-1].Substring(1)
    if ($offers.Count -eq 1 -and $directive -band 4) { return '' } # or it would offer files
    foreach ($line in $offers | Select-Object -SkipLast 1) {
        $offer, $about = $line -split "`t", 2
        $text = $label = "$flag$offer".Substring($kept.Length) # PSReadLine may insert the labels' common start
        if ($text -notmatch '^[\w.=-]+$') {
            $text = "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($text) + "'"
        }
        if (-not ($directive -band 2)) { $text += ' ' }
        [Management.Automation.CompletionResult]::new($text, $label, 'ParameterValue', $(if ($about) { $about } else { $offer }))
    }
}
