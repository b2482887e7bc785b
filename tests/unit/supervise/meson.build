foreach name : ['credible', 'disk_space', 'end', 'eta', 'kill_order', 'safe_stop', 'stats']
  suites += [[name, files(name + '.c')]]
endforeach
