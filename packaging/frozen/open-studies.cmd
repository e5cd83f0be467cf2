@echo off
rem Let a double click open a study in Facemark, from where this folder now lies. For this user only.
set "classes=HKCU\Software\Classes"
reg add "%classes%\.facemark" /ve /d Facemark.Study /f
reg add "%classes%\Facemark.Study" /ve /d "Facemark study" /f
reg add "%classes%\Facemark.Study\DefaultIcon" /ve /d "%~dp0facemark-gui.exe,0" /f
reg add "%classes%\Facemark.Study\shell\open\command" /ve /d "\"%~dp0facemark-gui.exe\" \"%%1\"" /f
