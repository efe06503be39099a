; Inno Setup 6.3 or later. wrapping.py defines Version, Folder, Icon and Spanning.
; Collections are in the user's data folder, or wherever they chose, and removal leaves them alone.

[Setup]
AppId=org.fieldsearch.fieldsearch
AppName=fieldsearch
AppVersion={#Version}
DefaultDirName={autopf}\fieldsearch
DisableProgramGroupPage=yes
; A laptop that an institution manages may give its user no administrator's rights.
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog commandline
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
SetupIconFile={#Icon}
UninstallDisplayIcon={app}\fieldsearch-window.exe
InfoBeforeFile={#Folder}\LICENSE.txt
Compression=lzma2/fast
DiskSpanning={#Spanning}
DiskSliceSize=2000000000
ChangesEnvironment=yes
WizardStyle=modern

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked
Name: path; Description: "Make the fieldsearch command available in terminals"

[InstallDelete]
; An earlier version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Folder}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\fieldsearch"; Filename: "{app}\fieldsearch-window.exe"
Name: "{autodesktop}\fieldsearch"; Filename: "{app}\fieldsearch-window.exe"; Tasks: desktopicon

[Run]
Filename: "{app}\fieldsearch-window.exe"; Description: "{cm:LaunchProgram,fieldsearch}"; Flags: nowait postinstall skipifsilent

[Code]
procedure SetOnPath(Wanted: Boolean);
var
  Before, Path, Entry: String;
begin
  if not RegQueryStringValue(HKEY_CURRENT_USER, 'Environment', 'Path', Before) then
    Before := '';
  Entry := ExpandConstant('{app}');
  Path := ';' + Before + ';';
  StringChangeEx(Path, ';' + Entry + ';', ';', True);
  Path := Copy(Path, 2, Length(Path) - 2);
  if Wanted and (Path <> '') then
    Path := Path + ';';
  if Wanted then
    Path := Path + Entry;
  if Path <> Before then
    RegWriteExpandStringValue(HKEY_CURRENT_USER, 'Environment', 'Path', Path);
end;

procedure CurStepChanged(CurStep: TSetupStep);
begin
  if CurStep = ssPostInstall then
    SetOnPath(WizardIsTaskSelected('path'));
end;

procedure CurUninstallStepChanged(CurUninstallStep: TUninstallStep);
begin
  if CurUninstallStep = usPostUninstall then
    SetOnPath(False);
end;
